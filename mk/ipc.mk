.PHONY: generate
generate: ## Regenerate the Go code of the .proto files (needs protoc)
	protoc --plugin=protoc-gen-go="$$(go tool -n protoc-gen-go)" \
		--go_out=. --go_opt=paths=source_relative $(wildcard internal/*pb/*.proto)

FUZZ += ./internal/ipc:FuzzServer ./internal/ipc:FuzzReply ./internal/ipc:FuzzToken ./fencing:FuzzGrammar
