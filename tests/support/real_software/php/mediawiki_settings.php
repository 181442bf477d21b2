<?php
// Added to the end of the LocalSettings.php that the installer writes.

// Nothing goes to another host.
$wgEnableEmail = false;
$wgPingback = false;
$wgUseInstantCommons = false;

// Debian's own folders are shared, and an ordinary user cannot write to them.
$wgCacheDirectory = getenv('SITE_FOLDER') . '/cache';
$wgUploadDirectory = getenv('SITE_FOLDER') . '/uploads';
$wgTmpDirectory = getenv('SITE_FOLDER');
$wgDBerrorLog = getenv('SITE_FOLDER') . '/errors.log';
$wgDebugLogGroups = array_fill_keys(['error', 'exception', 'fatal'], $wgDBerrorLog);

// Messages as PHP files, which stay in PHP's memory. This makes each page quicker.
$wgLocalisationCacheConf['store'] = 'array';

// MediaWiki has no private pages of its own. This one shows whether a crawl was logged in.
$wgHooks['getUserPermissionsErrors'][] = function ($title, $user, $action, &$error) {
    $is_private = $title->getText() === getenv('SITE_PRIVATE_TITLE');
    if ($is_private && $user->getName() !== getenv('SITE_ADMINISTRATOR')) {
        $error = 'badaccess-group0';
        return false;
    }
    return true;
};
