# Completes platy in bash. The program itself says what fits.
_platy() {
  local word current='' words=() lines=()
  # Bash makes a word of the = in --flag=value.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || words+=("$word")
  done
  [[ ${COMP_WORDS[COMP_CWORD]} == = ]] || current=${COMP_WORDS[COMP_CWORD]}
  mapfile -t lines < <(printf '%s\0' "${words[@]}" "$current" | "${1/#\~\//$HOME/}" complete-words 2>/dev/null)
  COMPREPLY=()
  case ${lines[0]:-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    words) for word in "${lines[@]:1}"; do COMPREPLY+=("${word%%$'\t'*}"); done ;;
  esac
}
complete -F _platy platy
