# platy_embed(FUNCTION HEADER FOLDER GLOB...): puts text files into the binary. It generates
# "embedded/HEADER", in which FUNCTION() maps each file's path under FOLDER to its text.
function(platy_embed function header folder)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE globs)
  file(GLOB paths CONFIGURE_DEPENDS LIST_DIRECTORIES false RELATIVE ${folder} ${globs})
  set(entries)
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
    file(READ ${folder}/${path} text)
    string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${header} @ONLY CONTENT [[
#pragma once
#include <map>
#include <string>
namespace platy {
inline const std::map<std::string, std::string>& @function@() {
  static const auto* const kFiles = new std::map<std::string, std::string>{
@entries@};
  return *kFiles;
}
}
]])
endfunction()
