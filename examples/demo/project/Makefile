CFLAGS = -std=c11 -Wall -Wextra -Werror
LIBRARY = $(filter-out src/main.c,$(wildcard src/*.c))
TESTS = $(patsubst tests/%.c,out/%,$(wildcard tests/*_test.c))

.PHONY: test
test: out/tally $(TESTS)
	@for test in $(TESTS); do $$test || exit 1; done; echo "all tests passed"

out/tally: $(wildcard src/*)
	@mkdir -p out && $(CC) $(CFLAGS) -o $@ src/main.c $(LIBRARY)

out/%: tests/%.c $(wildcard src/* tests/*.h)
	@mkdir -p out && $(CC) $(CFLAGS) -o $@ $< $(LIBRARY)
