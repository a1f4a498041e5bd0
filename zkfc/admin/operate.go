package admin

func operatorCommands() []command { return nil }
