"""What `mxmetrics.compat` is built on. It imitates `mx.metric`, and nothing else imports it."""
