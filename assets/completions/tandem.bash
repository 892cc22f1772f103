# In ~/.bashrc: eval "$(tandem completions bash)"
_tandem() {
  local IFS=$'\n'
  COMPREPLY=($("$1" completions bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
  # Bash splits words at "=", and replaces only what follows it.
  COMPREPLY=("${COMPREPLY[@]#*=}")
}
complete -o default -F _tandem tandem
