# Messages only: common/rpc serves and calls methods by descriptor, so no gRPC code is generated.
set(names admin backlog cache inspect model options project run worker)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(sources)
foreach(name IN LISTS names)
  set(stem ${generated}/platy/v1/${name}.pb)
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated}
            ${CMAKE_CURRENT_SOURCE_DIR}/platy/v1/${name}.proto
    DEPENDS platy/v1/${name}.proto)
  list(APPEND sources ${stem}.cc)
endforeach()

add_library(platy_protos STATIC ${sources})
target_include_directories(platy_protos SYSTEM PUBLIC ${generated})
target_link_libraries(platy_protos PUBLIC platy_system)
