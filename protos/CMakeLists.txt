# Messages only: common/rpc serves and calls methods by descriptor, so no gRPC code is generated.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} platy/v1/*.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)

list(JOIN protos "\", \"" quoted)
file(CONFIGURE OUTPUT ${generated}/platy/v1/files.h CONTENT [[
#pragma once
namespace platy::v1 {
inline constexpr const char* kProtoFiles[] = {"@quoted@"};
}
]])

set(sources)
foreach(proto IN LISTS protos ITEMS grpc/health/v1/health.proto)
  string(REPLACE .proto .pb stem ${generated}/${proto})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated}
            ${CMAKE_CURRENT_SOURCE_DIR}/${proto}
    DEPENDS ${proto})
  list(APPEND sources ${stem}.cc)
endforeach()

# Linked whole, because files are found by name at run time.
add_library(platy_messages STATIC ${sources})
# Generated files all use the same private names.
set_target_properties(platy_messages PROPERTIES UNITY_BUILD OFF)
target_include_directories(platy_messages SYSTEM PUBLIC ${generated})
target_link_libraries(platy_messages PUBLIC platy_system)
add_library(platy_protos INTERFACE)
target_link_libraries(platy_protos INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,platy_messages>")
