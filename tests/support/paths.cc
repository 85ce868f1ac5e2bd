// The only file that is compiled with the checkout's paths, so that ccache can share the others.
#include <string>

namespace platy {

extern const std::string kBinary = PLATY_BINARY;
extern const std::string kSourceDir = PLATY_SOURCE_DIR;

}  // namespace platy
