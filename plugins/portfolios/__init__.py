"""The `auto` experiment: members chosen from the shape of the data, and the file that makes them editable."""
