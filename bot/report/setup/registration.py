"""What `register` says, in the browser and in the terminal."""

from html import escape

NOT_OURS = "This address is not the one that baseline-bot register is waiting for. Nothing was done."
TRY_AGAIN = "GitHub did not hand over the App's settings just now. Reload this page to try again."
SEE_TERMINAL = "The App's settings were not saved. The terminal says why."
TIMED_OUT = "GitHub's one-hour limit for creating the App has passed; run the command again"


def page(text: str, below: str = "") -> str:
    return f'<!doctype html><meta charset="utf-8"><title>baseline-bot</title><p>{escape(text)}</p>{below}'


def form(target: str, manifest: str) -> str:
    return page(
        "GitHub shows the App before it creates it, and then sends you back here.",
        f'<form method="post" action="{escape(target)}">'
        f'<input type="hidden" name="manifest" value="{escape(manifest)}">'
        "<button autofocus>Continue to GitHub</button></form>",
    )


def done_page(install_url: str) -> str:
    link = f'<p><a href="{escape(install_url)}">Install it on your repositories</a></p>'
    return page("The App exists, and its settings are saved.", link)


def invitation(url: str) -> str:
    return f"To create the App, open this page in a browser on this machine:\n  {url}"


def registered(slug: str, output: str, install_url: str, *, has_secret: bool) -> str:
    no_secret = "GitHub gave it no webhook secret: set one in the App's settings, and the same in that file."
    lines = [
        f"Created the App {slug}. Its settings are in {output}, which only you can read.",
        *([] if has_secret else [no_secret]),
        f"Start the server:  baseline-bot serve --env-file {output}",
        f"Install the App:   {install_url}",
    ]
    return "\n".join(lines)


def already_exists(output: str) -> str:
    return f"{output} exists and may hold another App's key; move it, or name another file with --output"


def bad_url(url: str) -> str:
    return f"--url should be an address that GitHub can reach, such as https://bot.example.com, not '{url}'"


def not_saved(reason: str) -> str:
    return (
        f"the App's settings were not saved ({reason}). If the App is listed in your developer "
        "settings, delete it; then run the command again"
    )
