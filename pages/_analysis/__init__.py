"""Tables and figures that only the dashboard draws. Nothing here imports Streamlit."""
