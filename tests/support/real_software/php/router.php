<?php
// Runs before each request to PHP's own web server. It keeps the access log and answers for robots.txt.

function log_request(): void
{
    $request = [
        'method' => $_SERVER['REQUEST_METHOD'],
        'target' => $_SERVER['REQUEST_URI'],
        'status' => http_response_code(),
    ];
    $line = json_encode($request, JSON_INVALID_UTF8_SUBSTITUTE) . "\n";
    file_put_contents(getenv('SITE_FOLDER') . '/access.jsonl', $line, FILE_APPEND | LOCK_EX);
}

register_shutdown_function('log_request');

// Everything is allowed, so that only the crawler's own rules keep it from the links that act.
if ($_SERVER['REQUEST_URI'] === '/robots.txt') {
    header('Content-Type: text/plain');
    echo "User-agent: *\nDisallow:\n";
    return true;
}

// The server names this script when it has no other file. Its own 404 would come too late for the log.
if (realpath($_SERVER['SCRIPT_FILENAME']) === __FILE__) {
    http_response_code(404);
    return true;
}

// Should a later version of a program name an outside host, a browser still loads nothing from it.
header("Content-Security-Policy: default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:");

// The server now sends the file that was asked for, or else runs the nearest index.php.
return false;
