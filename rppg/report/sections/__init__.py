"""The content of a job report. Each `build_*_items` function yields `ReportItem`s."""
