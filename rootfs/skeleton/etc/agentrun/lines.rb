# Lets a program that a cap ends show what it printed.
$stdout.sync = true
