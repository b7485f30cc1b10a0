def preset_table(name): return None
