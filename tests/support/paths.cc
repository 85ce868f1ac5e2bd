// The only file that is compiled with the checkout's paths, so that ccache can share the others.
#include <filesystem>
#include <string>

namespace platy {

// Bazel gives them relative to the folder in which the tests start.
extern const std::string kBinary = std::filesystem::absolute(PLATY_BINARY);
extern const std::string kSourceDir = std::filesystem::canonical(PLATY_SOURCE_DIR);

}  // namespace platy
