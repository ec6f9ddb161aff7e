"""CF Lab's dashboard: `streamlit run app.py`."""

from pages._ui import shell

shell.run()
