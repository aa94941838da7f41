<?php
header('Permissions-Policy: camera=()');
