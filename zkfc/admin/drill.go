package admin

func drillCommands() []command { return nil }
