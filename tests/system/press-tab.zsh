# press-tab.zsh SHELL DATADIR: types each line of the input into a real bash or zsh on a terminal,
# and presses Tab. Prints for each the sorted words that were offered.
zmodload zsh/zpty
typeset -A setup
setup[bash]='
. /usr/share/bash-completion/bash_completion
record() {
    COMPREPLY=()
    _pmprof "$@"
    printf "%s\n" "${COMPREPLY[@]}" >>offered
}
for command in pmprof-{once,daemon,diff,report,heap,collector}; do
    _completion_loader $command
    [[ $(complete -p $command) == *_pmprof* ]] && found+=($command)
done
complete -F record "${found[@]}"'
setup[zsh]='
fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath)
autoload -U compinit && compinit -u -D
bindkey -e
unsetopt auto_list
compadd() {
    local -a matches
    if ((${@[(I)-[ADO]]} == 0)); then
        builtin compadd -O matches "$@"
        print -rl -- $matches >>offered
    fi
    builtin compadd "$@"
}'
print -r -- $setup[$1] >setup
typeset -A flags=(bash --norc zsh -f)
zpty shell env TERM=dumb HOME=${(q)PWD} XDG_DATA_DIRS=${(q)2} $1 $flags[$1] -i

# enter KEYS: waits for the next prompt, as until then the terminal would handle keys itself.
enter() {
    zpty -w shell "$1; PS1=prompt-\$(($((++prompts))))-"
    zpty -r shell screen "*prompt-$prompts-*" || exit
}

enter '. ./setup'
while IFS= read -r line; do
    : >offered
    # Ctrl-U clears the line, so that nothing of it runs.
    enter $line$'\t\C-u:'
    print -r -- ${(ou)${(f)"$(<offered)"}}
done
zpty -d shell
