<?php
// Stores the notes on standard input in Shaarli, and prints their paths. The argument names its settings.

require '/usr/share/shaarli/autoload.php';
require 'application/Utils.php';
require 'application/bookmark/LinkUtils.php';

$notes = new Shaarli\Bookmark\BookmarkArray();
foreach (json_decode(stream_get_contents(STDIN)) as $number => [$title, $text, $tags]) {
    $note = new Shaarli\Bookmark\Bookmark();
    $note->setId($number)->setCreated(new DateTime("2025-01-01 12:00 +$number days"));
    $note->setShortUrl(link_small_hash($note->getCreated(), $number));
    $note->setTitle($title)->setDescription($text)->setTags($tags)->validate();
    $notes[$number] = $note;
    echo "/shaare/{$note->getShortUrl()}\n";
}
(new Shaarli\Bookmark\BookmarkIO(new Shaarli\Config\ConfigManager($argv[1])))->write($notes);
