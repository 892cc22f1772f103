# In ~/.config/fish/config.fish: tandem completions fish | source
complete -c tandem -f -a '(tandem completions fish --line=(commandline -cp) 2>/dev/null)'
