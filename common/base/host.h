#ifndef PLATY_COMMON_BASE_HOST_H_
#define PLATY_COMMON_BASE_HOST_H_

#include <unistd.h>

#include <climits>
#include <string>

namespace platy {

inline std::string HostName() {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  return host;
}

}  // namespace platy

#endif  // PLATY_COMMON_BASE_HOST_H_
