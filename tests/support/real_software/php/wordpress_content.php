<?php
// Fills the blog and lists its real pages in pages.json. The argument is the number of posts.

require getenv('SITE_FOLDER') . '/wordpress/wp-load.php';
require ABSPATH . 'wp-admin/includes/taxonomy.php';

const CATEGORIES = ['Arrivals', 'Departures', 'Repairs'];
const TAGS = ['ferry', 'trawler', 'tug', 'yacht'];

/** A published post with a category, a tag, an approved comment and a pending one. */
function add_post(int $number): void
{
    $category = CATEGORIES[$number % count(CATEGORIES)];
    $tag = TAGS[$number % count(TAGS)];
    $post = wp_insert_post([
        'post_status' => 'publish',
        'post_title' => "Log entry $number",
        'post_content' => "<p>A $tag lay at berth $number. The harbour master filed it under $category.</p>",
        'post_date' => gmdate('Y-m-d H:i:s', strtotime("2020-01-01 UTC +$number hours")),
        'post_category' => [wp_create_category($category)],
        'tags_input' => [$tag],
    ]);

    add_comment($post, "I saw that $tag too.", approved: true);
    add_comment($post, "Is berth $number free now?", approved: false);
}

function add_comment(int $post, string $text, bool $approved): void
{
    wp_insert_comment([
        'comment_post_ID' => $post,
        'comment_author' => 'A passer-by',
        'comment_content' => $text,
        'comment_approved' => (int) $approved,
    ]);
}

/** The theme's footer then has the list of pages, and the links to the admin area and to log out. */
function add_widgets(): void
{
    $list_of_pages = ['content' => '<!-- wp:page-list /-->'];
    update_option('widget_block', [1 => $list_of_pages]);
    update_option('widget_meta', [1 => ['title' => 'Account']]);
    wp_set_sidebars_widgets(['sidebar-1' => ['block-1', 'meta-1']]);
}

/** The URLs of the posts, the pages, and the lists of posts. */
function public_pages(): array
{
    $posts = get_posts(['post_type' => ['post', 'page'], 'numberposts' => -1]);
    $terms = get_terms(['taxonomy' => ['category', 'post_tag']]);
    $urls = [
        home_url('/'),
        get_author_posts_url(get_current_user_id()),
        ...array_map('get_permalink', $posts),
        ...array_map('get_term_link', $terms),
    ];

    $last_page = ceil(wp_count_posts()->publish / get_option('posts_per_page'));
    for ($page = 2; $page <= $last_page; $page++) {
        $urls[] = home_url("/page/$page/");
    }
    return $urls;
}

wp_set_current_user(get_user_by('login', getenv('SITE_ADMINISTRATOR'))->ID);

for ($number = 1; $number <= (int) $argv[1]; $number++) {
    add_post($number);
}
wp_insert_post([
    'post_type' => 'page',
    'post_status' => 'publish',
    'post_title' => 'Opening hours',
    'post_content' => '<p>The office is open from dawn to dusk.</p>',
]);
$private_post = wp_insert_post([
    'post_status' => 'private',
    'post_title' => getenv('SITE_PRIVATE_TITLE'),
    'post_content' => '<p>Only the administrator may read this.</p>',
]);
add_widgets();
flush_rewrite_rules(hard: false);

$pages = ['public' => public_pages(), 'private' => get_permalink($private_post)];
file_put_contents(getenv('SITE_FOLDER') . '/pages.json', json_encode($pages));
