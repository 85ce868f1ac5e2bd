# System libraries. gRPC, Protobuf and abseil are linked statically where their archives exist,
# which more than halves the start-up time that every command and every attempt pays.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_program(PROTOC protoc REQUIRED)
pkg_check_modules(LIBGIT2 REQUIRED IMPORTED_TARGET libgit2)
# Only its header: the library is loaded when a PostgreSQL store is asked for.
pkg_check_modules(LIBPQ REQUIRED libpq)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(MD4C REQUIRED IMPORTED_TARGET md4c)
pkg_check_modules(YAML_CPP REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(RPC REQUIRED grpc++ protobuf absl_statusor absl_cleanup absl_random_random)

set(rpc_libraries)
foreach(name IN ITEMS grpc++_reflection LISTS RPC_STATIC_LIBRARIES)
  set(file_names ${name})
  if(name MATCHES "^(grpc|gpr|upb|address_sorting|protobuf|absl_|re2|cares)")
    list(PREPEND file_names lib${name}.a)
  endif()
  find_library(PLATY_LIB_${name} NAMES ${file_names} HINTS ${RPC_STATIC_LIBRARY_DIRS})
  if(PLATY_LIB_${name})
    list(APPEND rpc_libraries ${PLATY_LIB_${name}})
  endif()
endforeach()
list(REMOVE_DUPLICATES rpc_libraries)
list(JOIN rpc_libraries "," rpc_libraries)

add_library(platy_system INTERFACE)
target_include_directories(platy_system SYSTEM INTERFACE ${RPC_INCLUDE_DIRS})
target_link_libraries(platy_system INTERFACE "$<LINK_GROUP:RESCAN,${rpc_libraries}>"
                                             Threads::Threads)
