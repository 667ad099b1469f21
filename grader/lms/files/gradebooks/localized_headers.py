"""Words that gradebooks use, in many languages. Where none fits, the cells' contents decide."""

import re
import unicodedata

from grader.lms.files.gradebooks.kinds import ColumnRole


def normalize_text(text: str) -> str:
    """Return `text` without its letter case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text.casefold()))


def _parse_words(words: str) -> tuple[str, ...]:
    """Return the normalized entries of `words`. A hyphen joins the words of one entry."""
    return tuple(map(normalize_text, words.split()))


# Likelier headings come first, in case a file has two for one role.
HEADINGS_BY_ROLE = {
    ColumnRole.NAME: _parse_words(
        """full-name vollständiger-name nombre-completo nom-complet volledige-naam nome-completo
        imię-i-nazwisko name student-name student nombre nom naam nome namn navn nimi ad-soyad фио
        estudiante alumno étudiant studente aluno 氏名 姓名 이름"""
    ),
    ColumnRole.FIRST_NAME: _parse_words(
        """first-name given-name given-names forename first vorname prénom voornaam imię förnamn
        fornavn etunimi jméno křestní-jméno keresztnév имя 名"""
    ),
    ColumnRole.LAST_NAME: _parse_words(
        """last-name surname family-name last nachname familienname apellidos apellido
        nom-de-famille achternaam cognome sobrenome apelido nazwisko efternamn efternavn etternavn
        sukunimi příjmení vezetéknév soyadı фамилия 姓"""
    ),
    ColumnRole.SIS_ID: _parse_words(
        """sis-user-id org-defined-id student-id id-number student-number student-no sis-id sid
        matrikelnummer matrikel-nr id-nummer studentnummer student-id-nummer matrícula
        id-de-estudiante número-de-id numéro-étudiant numéro-d'étudiant numéro-d'identification
        code-étudiant número-de-identificação codice-identificativo matricola numer-id
        numer-albumu opiskelijanumero 学籍番号 学号 학번 id"""
    ),
    ColumnRole.LOGIN: _parse_words(
        """sis-login-id username login-id login netid user-id user benutzername anmeldename
        nombre-de-usuario usuario nom-d'utilisateur identifiant gebruikersnaam nome-utente
        nome-de-usuário nazwa-użytkownika användarnamn brugernavn brukernavn käyttäjätunnus логин
        student"""
    ),
    ColumnRole.EMAIL: _parse_words(
        """email-address email student-email mail e-mail-adresse e-mailadres correo
        correo-electrónico dirección-de-correo courriel adresse-de-courriel e-post"""
    ),
    ColumnRole.GROUP: _parse_words(
        "group team group-name team-name gruppe groupe grupo groep gruppo grupa grupp ryhmä группа"
    ),
    ColumnRole.PARTICIPANT: _parse_words("identifier"),
}
SECTION_HEADINGS = _parse_words(
    "section abschnitt sección seção sezione sectie sektion seksjon sekcja"
)
STATUS_HEADINGS = _parse_words(
    "status estado estatus statut état stato stav tila állapot durum статус 状态"
)

YES_WORDS = _parse_words(
    "yes ja já jā jah oui sí sim tak taip ano da kyllä igen evet ya có да так ναι はい 是 예"
)
NO_WORDS = _parse_words(
    "no nein nee non não nej nei nie ne nem nu ei hayır tidak không нет не ні όχι いいえ 否"
)
DRAFT_WORDS = _parse_words(
    """draft entwurf borrador brouillon bozza concept rascunho utkast kladde luonnos szkic
    wersja-robocza návrh piszkozat taslak черновик 草稿 下書き"""
)
EXCUSED_WORDS = _parse_words(
    "ex excused exempt exempted exento dispensé exempté befreit vrijgesteld isento esente"
)
UNGRADED_WORDS = _parse_words(
    """needs-grading needs-marking in-progress not-graded ungraded no-grade necesita-calificación
    en-curso en-progreso à-noter note-requise en-cours bewertung-erforderlich in-bearbeitung
    beoordeling-vereist cijfer-vereist wordt-uitgevoerd precisa-de-nota em-andamento"""
)
SUMMARY_WORDS = _parse_words(
    """total totals average mean median summe gesamt durchschnitt mittelwert promedio moyenne
    totaal gemiddelde totale"""
)

# How a column shows its grades, where that is not as points.
NON_POINT_DISPLAY_TYPES = _parse_words(
    """percentage letter text feedback complete/incomplete prozent prozentsatz buchstabe notenstufe
    porcentaje letra texto retroalimentación pourcentage lettre texte percentuale lettera testo
    porcentagem percentagem tekst procent"""
)
ASSIGNMENT_WORDS = _parse_words(
    """assignment aufgabe tarea devoir opdracht compito tarefa trabalho zadanie uppgift
    inlämningsuppgift opgave oppgave innlevering tehtävä úkol feladat ödev задание 課題 作业 과제"""
)
QUIZ_WORDS = _parse_words(
    "quiz test cuestionario examen questionário toets tentti тест 小テスト 测验"
)
POINTS_GRADE_WORDS = _parse_words(
    """points grade note en de du calificación puntos por punten cijfer puntencijfer nota pontos em
    punkte punktzahl bewertung"""
)
