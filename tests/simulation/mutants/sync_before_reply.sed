# A command is answered as soon as it has run.
s/const bool is_synced = .*;/const bool is_synced = true;/
