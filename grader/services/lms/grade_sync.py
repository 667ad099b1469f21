"""The background thread that posts due scores to LTI columns, and reads rosters and dates.

What is pending is the `due_at` of the ledger's rows, so a restart loses no score, and only the
newest is ever sent.
"""

import logging
import threading

from grader.errors import GraderError
from grader.lms.lti.grade_service import GradeServiceClient
from grader.lms.lti.platform import Platform
from grader.services.lms import lti_deliveries
from grader.services.lms.context_refresh import refresh_next_context
from grader.services.lms.lti_deliveries import Delivery
from grader.services.lms.lti_platforms import get_or_create_signing_key
from grader.services.offering import Offering

_POLL_SECONDS = 0.5  # another process cannot wake the thread
_BATCH_SIZE = 20  # rows with nothing to send that one write transaction settles
_PAUSE_SECONDS = 0.002  # between transactions, so that a waiting upload can take the write lock
_ERROR_PAUSE_SECONDS = 5
_logger = logging.getLogger(__name__)


class GradeSyncWorker:
    def __init__(self, offering: Offering) -> None:
        self._offering = offering
        self._clients: dict[Platform, GradeServiceClient] = {}
        self._wake_event = threading.Event()
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run, name="grade-sync", daemon=True)

    def start(self) -> None:
        """Start the thread. Failed scores are retried at once, as their cause may be gone."""
        with self._offering.begin_write() as transaction:
            lti_deliveries.create_missing_sync_rows(transaction)
            lti_deliveries.reschedule_failed_rows(transaction)
        self._thread.start()

    def wake(self) -> None:
        """Look for due scores now."""
        self._wake_event.set()

    def close(self) -> None:
        """Stop the thread, after the post that it is making."""
        self._stop_event.set()
        self._wake_event.set()
        if self._thread.is_alive():
            self._thread.join()

    def send_due_scores(self) -> None:
        """Settle or post every row that is due, in the calling thread."""
        while not self._stop_event.wait(_PAUSE_SECONDS):
            with self._offering.begin_read() as transaction:
                if lti_deliveries.find_due_sync_id(transaction) is None:
                    return
            if delivery := self._claim_next_delivery():
                try:
                    self._send_delivery(delivery)
                except GraderError as error:
                    with self._offering.begin_write() as transaction:
                        lti_deliveries.record_failure(transaction, delivery.sync_id, str(error))

    def _run(self) -> None:
        while not self._stop_event.is_set():
            self._wake_event.clear()
            try:
                if not self._offering.has_ended():
                    refresh_next_context(self._offering, self._get_client)
                    self.send_due_scores()
            except Exception:  # such as a full disk
                _logger.exception("The exchange with the LMS failed, and will be retried.")
                self._stop_event.wait(_ERROR_PAUSE_SECONDS)
            self._wake_event.wait(_POLL_SECONDS)

    def _claim_next_delivery(self) -> Delivery | None:
        """Settle due rows until one has a score to post or the batch is full; return that score."""
        with self._offering.begin_write() as transaction:
            for _ in range(_BATCH_SIZE):
                sync_id = lti_deliveries.find_due_sync_id(transaction)
                if sync_id is None:
                    break
                try:
                    if delivery := lti_deliveries.claim_delivery(transaction, sync_id):
                        return delivery
                except GraderError as error:  # one broken assignment must not block the others
                    lti_deliveries.record_failure(transaction, sync_id, str(error))
        return None

    def _send_delivery(self, delivery: Delivery) -> None:
        """Post `delivery` unless a person entered a score in the LMS, and record the outcome."""
        client = self._get_client(delivery.platform)
        score = delivery.released.score
        url = delivery.line_item_url or self._resolve_line_item(client, delivery)
        current = client.fetch_score(url, delivery.subject) if delivery.can_read_results else None
        known_fractions = (*delivery.earlier_fractions, score.fraction)
        if current and not any(map(current.matches_fraction, known_fractions)):
            with self._offering.begin_write() as transaction:
                edited_fraction = current.points / current.max_points
                lti_deliveries.record_lms_edit(transaction, delivery, edited_fraction)
            return
        client.post_score(url, delivery.subject, score, delivery.timestamp, delivery.is_new_work)
        with self._offering.begin_write() as transaction:
            lti_deliveries.record_acceptance(transaction, delivery)

    def _resolve_line_item(self, client: GradeServiceClient, delivery: Delivery) -> str:
        """Find or create the column of `delivery` through `client`; store and return its URL."""
        assignment = delivery.assignment
        max_points = delivery.released.score.max_points
        url = client.find_or_create_line_item(
            delivery.container_url, assignment.id, assignment.title, max_points
        )
        with self._offering.begin_write() as transaction:
            lti_deliveries.save_line_item_url(transaction, delivery.line_item_id, url)
        return url

    def _get_client(self, platform: Platform) -> GradeServiceClient:
        if platform not in self._clients:
            signing_key = get_or_create_signing_key(self._offering)
            self._clients[platform] = GradeServiceClient(platform, signing_key)
        return self._clients[platform]
