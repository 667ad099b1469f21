"""`grader serve`."""

from argparse import Namespace
from pathlib import Path

from grader.services.accounts.rosters import import_roster
from grader.services.accounts.users import get_or_create_owner
from grader.services.actors import get_local_actor
from grader.services.demo import populate_demo
from grader.services.runtime import ServiceRuntime
from grader.services.service_paths import find_service_paths
from grader.util.paths import BUNDLED_ROOT
from grader.web.server import BindConfig, serve


def run_command(arguments: Namespace) -> int:
    """Serve the course or the results in `arguments.directory` until interrupted. Returns 0."""
    paths = find_service_paths(arguments.directory, arguments.course)
    actor = get_local_actor()
    actor = actor._replace(name=arguments.name or actor.name)

    def print_startup_message(runtime: ServiceRuntime, base_url: str) -> None:
        course_directory, data_directory, _ = paths
        warning = ", whose answers are public" if course_directory == BUNDLED_ROOT else ""
        lines = [
            f"Serving the course in {course_directory}{warning}. Its data are in {data_directory}."
        ]
        lines += [f"Not served: {problem}" for problem in runtime.problems.values()]
        if arguments.roster:
            count = import_roster(runtime.offering, actor, Path(arguments.roster))
            lines.append(f"Students in the roster: {count}. Their links are on the page People.")
        with runtime.offering.begin_write(actor, may_change_ended_term=True) as transaction:
            link_token = get_or_create_owner(transaction, actor.name)
        lines += [f"Staff link: {base_url}/link/{link_token}", "Ctrl-C stops it."]
        print("\n".join(lines), flush=True)

    serve(paths, BindConfig(arguments.host, arguments.port, arguments.url), print_startup_message)
    return 0


def serve_demo(results_directory: str, port: int) -> None:
    """Serve the demo's `results_directory` on localhost at `port`, until interrupted."""

    def print_startup_message(runtime: ServiceRuntime, base_url: str) -> None:
        owner_token, student_token = populate_demo(runtime)
        print(f"Staff link: {base_url}/link/{owner_token}")
        print(f"Student link: {base_url}/link/{student_token}")
        print("A browser is one person at a time: open the second in a private window.")
        print("Ctrl-C stops it.", flush=True)

    paths = find_service_paths(results_directory, None)
    serve(paths, BindConfig("127.0.0.1", port), print_startup_message)
