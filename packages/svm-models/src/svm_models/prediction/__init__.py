"""The loops that compute decision values, and what a kernel model prepares for them."""
