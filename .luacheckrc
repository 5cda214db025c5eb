std = "lua54"
max_line_length = 120
-- The generator's Lua state has none of these.
not_globals = { "debug", "dofile", "io", "loadfile", "os", "package" }
