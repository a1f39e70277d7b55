"""What each kind of plugin must provide, and the values it is handed."""
