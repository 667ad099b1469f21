// Returns a chosen link to the LMS. Without this script, a button does that.
document.querySelector("form[data-submit-on-load]")?.submit();
