platy_library(platy_base
  SOURCES base/arguments.cc base/enums.cc base/files.cc base/layout.cc base/text.cc
          base/thread_pool.cc
  DEPS platy_protos)
target_precompile_headers(platy_base PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)

platy_library(platy_process PCH platy_base
  SOURCES process/folder_watch.cc process/linux.cc process/signals.cc process/subprocess.cc
  DEPS platy_base)

platy_library(platy_git PCH platy_base
  SOURCES git/command.cc git/pack.cc git/repository.cc
  DEPS platy_process PkgConfig::LIBGIT2)

platy_library(platy_rpc PCH platy_base
  SOURCES rpc/api.cc rpc/client.cc rpc/server.cc
  DEPS platy_process)
