# In ~/.zshrc, after compinit: eval "$(tandem completions zsh)"
_tandem() {
  local -a candidates
  candidates=(${(f)"$(tandem completions zsh --line="${words[1,CURRENT]}" 2>/dev/null)"})
  compadd -a candidates || _files
}
compdef _tandem tandem
