platy_library(platy_worker PCH platy_base FOLDERS . DEPS platy_git platy_rpc)
