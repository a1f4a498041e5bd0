# Bash completion for zkfc, haadmin, journalnode and zkserver.
_understudy() {
	local helper=${BASH_SOURCE[0]%/*}/../../understudy/complete
	mapfile -t COMPREPLY < <(compgen -W "$("$helper" "${COMP_WORDS[@]:0:COMP_CWORD}")" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _understudy zkfc haadmin journalnode zkserver
