# Defines platy_system, which is gRPC, Protobuf, RE2 and abseil, and platy_abseil, which is only the
# last.
add_library(platy_system INTERFACE)
add_library(platy_abseil INTERFACE)

# From version 22 on, Protobuf has a CMake package, and pkg-config can take minutes to walk the
# abseil libraries that it needs.
find_package(Protobuf CONFIG QUIET)
if(Protobuf_FOUND AND Protobuf_VERSION VERSION_GREATER_EQUAL 22)
  find_package(absl CONFIG REQUIRED)
  find_package(gRPC CONFIG REQUIRED)
  find_library(PLATY_LIB_re2 re2 REQUIRED)
  target_link_libraries(platy_abseil INTERFACE absl::statusor absl::str_format Threads::Threads)
  target_link_libraries(platy_system INTERFACE gRPC::grpc++_reflection gRPC::grpc++
    protobuf::libprotobuf ${PLATY_LIB_re2} absl::random_random platy_abseil)
  # Newer abseil deprecates calls whose replacements Debian 12's lacks, such as Mutex::Lock.
  target_compile_options(platy_abseil INTERFACE -Wno-deprecated-declarations)
  return()
endif()

# The files of these libraries: archives where they exist, which more than halves the start-up time
# that every command and every attempt pays.
function(platy_find_archives result)
  set(files)
  foreach(name IN LISTS ARGN)
    set(file_names ${name})
    if(name MATCHES "^(grpc|gpr|upb|address_sorting|protobuf|absl_|re2|cares)")
      list(PREPEND file_names lib${name}.a)
    endif()
    find_library(PLATY_LIB_${name} NAMES ${file_names} NAMES_PER_DIR HINTS ${RPC_STATIC_LIBRARY_DIRS})
    if(PLATY_LIB_${name})
      list(APPEND files ${PLATY_LIB_${name}})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES files)
  set(${result} ${files} PARENT_SCOPE)
endfunction()

pkg_check_modules(RPC REQUIRED grpc++ protobuf absl_statusor absl_cleanup absl_random_random)
platy_find_archives(archives grpc++_reflection ${RPC_STATIC_LIBRARIES})
list(JOIN archives "," archives)
target_include_directories(platy_system SYSTEM INTERFACE ${RPC_INCLUDE_DIRS})
target_link_libraries(platy_system INTERFACE "$<LINK_GROUP:RESCAN,${archives}>" Threads::Threads)

pkg_check_modules(ABSEIL REQUIRED absl_statusor absl_str_format)
platy_find_archives(archives ${ABSEIL_STATIC_LIBRARIES})
target_include_directories(platy_abseil SYSTEM INTERFACE ${ABSEIL_INCLUDE_DIRS})
target_link_libraries(platy_abseil INTERFACE ${archives} Threads::Threads)
