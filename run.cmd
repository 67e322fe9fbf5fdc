@echo off
rem Runs Tree Workbench from this directory on Windows, after installing whatever is missing.
rem
rem   run [FILE]        opens the window, as a double-click does
rem   run learn ...     runs any command; see run --help
rem   run test [...]    runs the tests; arguments go to pytest
setlocal
set "WORKBENCH_COMMAND=%~0"
set "PYTHON="
call :try_python py -3.14
call :try_python py -3.13
call :try_python py -3.12
call :try_python py -3.11
call :try_python python
if not defined PYTHON goto report_missing_python
%PYTHON% "%~dp0scripts\run_windows.py" %*
set "STATUS=%ERRORLEVEL%"
goto finish

:report_missing_python
echo Tree Workbench needs Python 3.11 to 3.14 for 64-bit Windows (x64), and none was found. 1>&2
echo Install it from python.org or the Microsoft Store, then start run.cmd again. 1>&2
set "STATUS=1"

:finish
rem After a double-click, the console would close before the error could be read.
if not "%STATUS%"=="0" if "%~1"=="" pause
exit /b %STATUS%

rem Sets PYTHON to the command in the arguments, if PYTHON is unset and the dependencies have wheels for it.
:try_python
if defined PYTHON exit /b
%* -c "import sys; sys.exit(sys.version_info[1] not in range(11, 15) or 'AMD64' not in sys.version)" >nul 2>nul
if "%ERRORLEVEL%"=="0" set "PYTHON=%*"
exit /b
