platy_library(platy_bridge PCH platy_base FOLDERS . DEPS platy_rpc nlohmann_json::nlohmann_json)
