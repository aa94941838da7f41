<?php header('Permissions-Policy: tools=()', false); ?>
<!doctype html><title>Sign in</title>
