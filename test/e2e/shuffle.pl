# shuffle.pl SEED COUNT [nolinks]: random file operations in the current folder. It prints whether
# each worked, so two runs from equal trees must print the same.
use strict;
use warnings;
use File::Path qw(remove_tree);

my ($seed, $count, $without_hard_links) = @ARGV;
srand $seed;

sub pick { return $_[int rand @_] }
sub name { return pick('a', 'b', 'c', 'a.b', "n\nl", "-\xff") }
sub path { return join '/', map { name() } 0 .. pick(0, 0, 1, 1, 1, 2) }

sub put {
    my ($how, $path, $text) = @_;
    open my $file, $how, $path or return 0;
    print {$file} $text;
    return close $file;
}

# Renaming a file onto another name of itself does nothing, but an overlay can answer ESTALE.
sub move {
    my ($from, $to) = @_;
    my $both_are_linked = 2 == grep { lstat $_ and !-d _ and (lstat _)[3] > 1 } $from, $to;
    return !$both_are_linked && rename $from, $to;
}

my @operations = (
    (sub { put('>', path(), 'x' x int rand 5) }) x 3,
    (sub { mkdir path() }) x 4,
    (sub { move(path(), path()) }) x 5,
    sub { put('>>', path(), pick('', 'more')) },
    sub { truncate path(), pick(0, 70000) },
    sub { unlink path() },
    sub { rmdir path() },
    sub { remove_tree(path(), { error => \my $ignored }) },
    sub { chmod pick(0700, 0755, 0775), path() },
    sub { symlink name(), path() },
    sub { my @paths = (path(), path()); !$without_hard_links && link $paths[0], $paths[1] },
);
print pick(@operations)->() ? 1 : 0 for 1 .. $count;
