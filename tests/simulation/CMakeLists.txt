file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(platy_simulation_parts OBJECT ${sources})
target_link_libraries(platy_simulation_parts PUBLIC platy_options platy_rules)
target_precompile_headers(platy_simulation_parts REUSE_FROM platy_base)

add_executable(platy_simulation)
target_link_libraries(platy_simulation PRIVATE platy_simulation_parts)
add_test(NAME Simulation.ThePromisesHoldAndEverythingFinishes COMMAND platy_simulation 1000)

# The same simulation, linked with a copy of one file of the rules from which mutants/NAME.sed has
# removed a safeguard. The test passes only if the simulation then fails with this complaint.
function(platy_mutant name file complaint)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/mutants/${name}.sed)
  set(original ${PROJECT_SOURCE_DIR}/coordinator/rules/${file})
  # The linker leaves the original out only if it is an object of its own.
  set_source_files_properties(${original} TARGET_DIRECTORY platy_rules
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_custom_command(OUTPUT without_${name}.cc
    COMMAND sed -f ${script} ${original} > without_${name}.cc
    DEPENDS ${script} ${original})
  add_executable(platy_simulation_without_${name} without_${name}.cc)
  target_link_libraries(platy_simulation_without_${name} PRIVATE platy_simulation_parts)
  target_precompile_headers(platy_simulation_without_${name} REUSE_FROM platy_base)
  add_test(NAME Simulation.Catches/no_${name} COMMAND platy_simulation_without_${name} 1000)
  set_tests_properties(Simulation.Catches/no_${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${complaint}.*Seed [0-9]+ failed")
endfunction()

platy_mutant(fence jobs/job_commands.cc "a stale write was accepted")
platy_mutant(compare_and_swap merge_queue/branch_rules.cc "the branch lost the commit")
platy_mutant(sync_before_reply sequencer.cc "acknowledged before it was on disk")
platy_mutant(assignment_fence origins/handoff_lookup.cc "an earlier assignment was accepted")
