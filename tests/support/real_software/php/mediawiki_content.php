<?php
// Fills the wiki and lists its real pages in pages.json. The argument is the number of articles.

use MediaWiki\MediaWikiServices;
use MediaWiki\Revision\SlotRecord;

require_once '/usr/share/mediawiki/maintenance/Maintenance.php';

class HarbourContent extends Maintenance
{
    /** The URL of each page that was saved, by its title. */
    private array $urls = [];

    public function execute(): void
    {
        $administrator = User::newFromName(getenv('SITE_ADMINISTRATOR'));
        $editor = User::createNew('Deckhand');
        $private_title = getenv('SITE_PRIVATE_TITLE');

        $contents = "* [[:Category:Berths]]\n* [[Old quay]]\n* [[$private_title]]\n* [[Not yet written]]\n";
        for ($number = 1; $number <= (int) $this->getArg(0); $number++) {
            $this->addArticle($number, $administrator, $editor);
            $contents .= "* [[Berth $number]]\n";
        }
        $this->save('Category:Berths', 'Where the ships lie.', $administrator);
        $this->save('Old quay', '#REDIRECT [[Berth 1]]', $administrator);
        $this->save($private_title, 'Only the administrator may read this.', $administrator);
        $this->save('Main Page', $contents, $administrator);

        // One page then offers "unwatch", and the others "watch".
        $watchlists = MediaWikiServices::getInstance()->getWatchlistManager();
        $watchlists->addWatch($administrator, Title::newFromText('Old quay'));
        $watchlists->addWatch($administrator, Title::newFromText('Berth 1'));

        $private_url = $this->urls[$private_title];
        unset($this->urls[$private_title]);
        $pages = ['public' => array_values($this->urls), 'private' => $private_url];
        file_put_contents(getenv('SITE_FOLDER') . '/pages.json', json_encode($pages));
    }

    /** The editor's revision comes last, so that the administrator is offered "rollback". */
    private function addArticle(int $number, User $administrator, User $editor): void
    {
        $text = "[[Category:Berths]]\nBerth $number is on the north side.\n";
        $this->save("Berth $number", $text, $editor);

        $text .= "== Depth ==\nIt is $number metres deep at low tide.\n";
        $this->save("Berth $number", $text, $administrator);

        $text .= "== Fees ==\nA night costs $number crowns.\n";
        $this->save("Berth $number", $text, $editor);
    }

    private function save(string $name, string $text, User $author): void
    {
        $title = Title::newFromText($name);
        $page = MediaWikiServices::getInstance()->getWikiPageFactory()->newFromTitle($title);
        $updater = $page->newPageUpdater($author);
        $updater->setContent(SlotRecord::MAIN, new WikitextContent($text));
        $updater->saveRevision(CommentStoreComment::newUnsavedComment("Work on $name"));
        if (!$updater->wasSuccessful()) {
            $this->fatalError("Could not save $name: {$updater->getStatus()}");
        }

        $this->urls[$name] = $title->getFullURL();
    }
}

$maintClass = HarbourContent::class;
require_once RUN_MAINTENANCE_IF_MAIN;
