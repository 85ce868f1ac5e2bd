# Completes platy in fish. The program itself says what fits.
function __platy_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~/' $HOME/ -- $words[1])
    set -l lines (printf '%s\0' $words[2..] "$current" | $program complete-words 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$current"
        case folders
            __fish_complete_directories "$current"
        case words
            string join \n -- $lines[2..]
    end
end
complete --command platy --no-files --arguments '(__platy_complete)'
