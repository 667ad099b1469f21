"""The backend with time limits but no isolation. It works on every platform, without `fork`."""
