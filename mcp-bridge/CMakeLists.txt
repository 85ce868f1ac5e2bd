platy_library(platy_bridge PCH platy_base
  SOURCES bridge.cc catalog.cc codec.cc json.cc session.cc
  DEPS platy_rpc nlohmann_json::nlohmann_json)
