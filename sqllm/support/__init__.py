"""What any program needs: files, locks, threads, progress and templates."""
