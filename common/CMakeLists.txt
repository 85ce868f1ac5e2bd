platy_library(platy_base FOLDERS base DEPS platy_protos nlohmann_json::nlohmann_json ${UTF8PROC})
target_precompile_headers(platy_base PRIVATE <cmake/precompiled.h>)

platy_library(platy_process PCH platy_base FOLDERS process DEPS platy_base)
platy_library(platy_git PCH platy_base FOLDERS git DEPS platy_process OpenSSL::Crypto PkgConfig::LIBGIT2)
platy_library(platy_rpc PCH platy_base FOLDERS rpc DEPS platy_process OpenSSL::Crypto)
