"""The words by which sites name what a link does, in English, German, French and Spanish.

They are written in lower case and without accents, as `split_words` gives them.
"""

import re
import unicodedata
from urllib.parse import unquote

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ACCENT = re.compile("[\u0300-\u036f]")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Verbs that lose data, whatever follows them.
DELETING = _words("""
    delete remove destroy erase purge discard
    loschen loeschen entfernen verwerfen
    supprimer effacer retirer
    eliminar elimina borrar suprimir quitar
""")
# And other words for that, which may also begin a title.
DESTROYING = DELETING | _words("del trash wipe papierkorb suppr suppression corbeille borra papelera")
# Verbs that seldom name a page.
CHANGING = DESTROYING | _words("""
    untrash undelete restore revert rollback undo approve unapprove disapprove reject spam unspam unpublish
    activate deactivate enable disable uninstall unsubscribe unwatch unfollow unlike upvote downvote ban unban
    unblock unlock unarchive unpin cancel revoke reset clear flush toggle dismiss suspend terminate resend
    regenerate reboot restart shutdown duplicate impersonate masquerade reorder
    wiederherstellen genehmigen freigeben freischalten ablehnen aktivieren deaktivieren sperren entsperren
    abbestellen kundigen stornieren zurucksetzen leeren veroffentlichen
    restaurer approuver desapprouver rejeter activer desactiver bloquer debloquer desabonner desinscrire annuler
    resilier reinitialiser vider publier depublier
    restaurar aprobar rechazar activar desactivar bloquear desbloquear desuscribir cancelar anular restablecer
    vaciar publicar despublicar
""")
# Verbs that open an edit screen, which may lock its page or begin a draft.
EDITING = _words("""
    edit modify create customize customise bearbeiten andern aendern erstellen modifier editer creer editar
    modificar crear
""")
# Words that name a page more often than an action.
NOUNS = _words("archive new watch block draft start run install update upgrade submit join buy build report")
# Words that name an action on one site and a page on the next.
AMBIGUOUS = NOUNS | _words("""
    like vote follow subscribe favorite favourite bookmark lock protect flag add publish save move rename merge copy
    clone close reopen accept decline confirm verify send mark hide pin sticky leave empty stop execute drop kill
    done complete refund pay rebuild
    hinzufugen speichern verschieben abonnieren beobachten archivieren bestatigen erledigt erledigen
    ajouter enregistrer deplacer abonner suivre archiver confirmer valider
    anadir agregar guardar mover suscribir seguir archivar confirmar baja
""")
VERBS = CHANGING | EDITING | AMBIGUOUS
READING = _words("get load fetch list query search find filter read view show render parse more data")

# What applications act on. `delete-account` is an action, and `remove-stains` is an article.
OBJECTS = _words("""
    account user member profile post page comment item entry record row file image photo attachment message
    thread topic tag category link cart basket wishlist order address card cache session key token password
    subscription project task event all read unread patrolled section new
    konto benutzer beitrag seite kommentar eintrag datei warenkorb alle
    compte utilisateur article commentaire fichier panier tout
    cuenta usuario entrada pagina comentario archivo carrito todo
""")
FILLERS = _words("""
    this that it the a an my me your as to from now here permanently selected
    den die das diesen diese mein meinen in endgultig
    le la les l ce cet cette mon ma au du se definitivement
    el los este esta mi al de dar permanentemente
""")

# Parameters whose value says what the server is to do, beside any whose name ends in "action".
VERB_PARAMETERS = _words("act do op operation cmd command task func function aktion accion")
# Parameters whose value may say that, or may choose a view.
MODE_PARAMETERS = _words("a mode method event")
# Parameters whose value is a subject, which may be any word.
SUBJECT_PARAMETERS = _words("""
    q s k query search term terms keyword keywords word text highlight filter title name id slug tag tags topic
    category cat label author user lang sort order orderby status state type tab view section source from ref
    suche recherche buscar
""")

# Folders whose pages describe things, at any depth.
MANUAL_FOLDERS = _words("""
    doc docs documentation manual man reference guide guides tutorial tutorials howto learn handbuch
""")
# The same, but their pages are often edited in place, as at /faq/shipping/delete.
HELP_FOLDERS = _words("help faq kb glossary hilfe aide ayuda")
# Folders whose own entries are named for a subject or a person.
SUBJECT_FOLDERS = _words("tag tags tagged category categories topic topics label author authors profile people search")
PERSON_FOLDERS = _words("user users u member members")  # /users/admin is a person, and /user/delete an action
# Folders whose own entries are named for their titles.
ARTICLE_FOLDERS = _words("wiki blog news articles")

SCRIPT_ENDINGS = _words("php php3 php5 phtml asp aspx ashx jsp jspa do action cfm cgi pl")


def split_words(text: str) -> list[str]:
    """The words of a label, or of a name such as `deleteUser` or `delete_user`."""
    if not text.isascii() or "%" in text:
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", unquote(text)))
    return [word.lower() for word in _WORD.findall(text)]


def split_joined(word: str) -> list[str]:
    """A verb and its object that were written as one word, or else the word alone."""
    for cut in range(3, min(len(word), 20)):
        if word[:cut] in VERBS and word[cut:] in OBJECTS:
            return [word[:cut], word[cut:]]
    return [word]
