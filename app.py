"""CF Lab's dashboard: `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware

from pages._ui import server, shell

if __name__ == "__main__":  # As a plain script, which is how Streamlit's AppTest runs it.
    shell.run()
else:
    cookie = Middleware(BaseHTTPMiddleware, dispatch=server.give_cookie)
    app = st.App(shell.run, middleware=[cookie], lifespan=server.lifespan)
