"""Passwords in the syntax of one driver, program or file format."""

import pytest

from tests.scan.specimens import engine, fill, found, rules_in

FORMS = r"""
a.json          "Redis": "cache:6380,password=§,ssl=True"
a.sh            mount -t cifs //nas/pub /mnt -o username=ann,password=§,vers=3.0
a.go            dsn := "shop:§@unix(/run/mysqld.sock)/shop"
a.java          connect("jdbc:oracle:thin:ann/§@db:1521:orcl");
a.sh            sqlplus -S ann/§@db/orcl
a.sql           alter user ann identified by § account unlock;
a.sql           SET PASSWORD FOR 'ann'@'%' = PASSWORD('§');
a.sh            ldapsearch -x -D cn=ann -w § -b dc=shop
a.sh            mongodump --host db -u ann -p '§'
a.sh            az login --service-principal -u app -p § --tenant shop
a.sh            zip -P § out.zip in
a.sh            smbclient //nas/pub -U ann%§
a.bat           net use Z: \\nas\pub /user:ann §
a.sh            htpasswd -cb users ann §
Dockerfile      RUN echo 'ann:§' | chpasswd
a.sh            echo "§" | sudo -S reboot
a.fish          set -gx DB_PASSWORD §
a.sh            npm config set //packages.internal/:_authToken §
a.yml           command: ["redis-server", "--requirepass", "§"]
a.yml           args:¶  - --db-password¶  - §
a.yml           password: |¶  §
a.html          {&#34;password&#34;:&#34;§&#34;}
switch.cfg      snmp-server community § RO
switch.cfg      enable secret 0 §
a.java          new PBEKeySpec("§".toCharArray(), salt, 9999, 256)
a.ino           WiFi.begin("Kitchen", "§");
a.rs            client.get(url).basic_auth("ann", Some("§"))
a.conf          DB_PASSWORD  §
a.yml           sqlcmd -S db \¶  -U sa \¶  -P "§"
a.sh            docker login -u ann \¶  -p § hub.internal
a.sh            mongosh -p § -u ann
a.bat           net use Z: \\nas\pub § /user:ann
a.sh            htpasswd -b -c users ann §
a.json          [¶  "--password",¶  "§"¶]
Makefile        DB_PASS ?= § # for staging
a.yml           password: >-¶  §¶---
a.log           open(shop:§@tcp(db)/shop)
a.conf          psk="§"
a.py            connect("Driver={SQL Server};Server=db;UID=ann;PWD={§}")
a.cs            Open("Data Source=db;User ID=ann;Password = §;")
a.py            headers = {"Authorization": "Bearer " + "§"}
.htaccess       SetEnv DB_PASSWORD §
CMakeLists.txt  set(SHOP_API_KEY "§")
Makefile        export DB_PASSWORD := §
a.yml           password: &db_password "§"
a.xml           <wsse:Password Type="PasswordText">§</wsse:Password>
a.json          "adminPassword": {¶  "value": "§"¶}
a.ps1           Invoke-Sqlcmd -Username ann -Password §
a.py            ftplib.FTP("nas", "ann", "§")
a.py            password = '''§'''
"""
QUIET = r"""
a.py            connect(host=db,password=stored_pass2,user=ann)
a.c             host=h; password = stored_pass2;
a.py            connect(f"Server=db;UID=ann;PWD={settings.pwd2}")
Makefile        SECRETS = --secret id=certificates,src=certs
a.ps1           New-LocalUser -Name ann -Password (Read-Host -AsSecureString)
a.ps1           Connect-Shop -Password $args[1] -User ann
a.html          <label for="password" class="wide">Password&nbsp;*</label>
a.cs            Open($"Server={host};Password={sqlSaPwd};");
a.py            connect(f"Server={s};PWD={cfg.sql_pw2};")
a.yml           args:¶  - --image-pull-secret¶  - regcred01¶  - --ask-password¶  - host01:5432
a.yml           command: ["build", "--secret", "id=npmrc,src=.npmrc", "."]
a.sh            echo "vm.max_map_count=262144" | sudo -S tee limits
a.sh            git config set user.signingkey 7C1E9A40D3B85F26
a.md            See sqlplus docs/install2.md.
a.c             const char *mode_psk = "WPA2-PSK";
a.java          char[] digits = "k9Qx7Lm2Zr4T".toCharArray();
a.sh            git clone https://contoso-platform-engineering@dev.azure.com/shop.git
a.sh            docker run --name mongo -p 27017 mongo
a.py            parser.add_argument("--password", "--pass-phrase", dest="password")
a.yml           secret: |¶  k9Qx7Lm2Zr4T¶  and a second line
a.md            each user is identified by username2 there
a.conf          ssl_ciphers 'HIGH:!aNULL:!PSK:!SRP:!kRSA';
switch.cfg      enable secret 5 $1$k9Qx$7Lm2Zr4TwN8cY3hJdq7Zr2
a.sh            sqlplus sys/Oradoc_db1@db/orcl
"""


def cases(table):
    return [line.replace("¶", "\n").split(None, 1) for line in table.strip().split("\n")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("path", "form"), cases(FORMS))
def test_the_password_is_found_and_hidden_and_a_stand_in_is_quiet(path, form, end):
    def filled(value):
        return f"{form}\n".replace("\n", end).replace("§", value)

    secret = fill("k7<a14>")
    assert len(rules_in(filled(secret), path)) == 1
    assert secret[-8:].encode() not in engine().redact(filled(secret).encode())
    for stand_in in ("changeme", "$DB_PASSWORD", "${PASS}", "<password>", "{{password}}", "$$secret2$$"):
        assert rules_in(filled(stand_in), path) == [], stand_in


@pytest.mark.parametrize(("path", "line"), cases(QUIET))
def test_what_only_looks_like_such_a_place_is_quiet(path, line):
    assert rules_in(f"{line}\n", path) == []


@pytest.mark.parametrize("form", ["DB_PASSWORD={}", '"Server=db;Password={};"'])
def test_a_generated_password_may_look_like_a_list_of_options(form):
    assert len(rules_in(form.format(fill("<a4>,abc=7<a14>")), ".env")) == 1


def test_a_log_is_redacted_from_its_first_line_after_a_byte_order_mark():
    assert engine().redact(fill("\ufeffDB_PASSWORD ?= 7<a14>").encode()) == "\ufeffDB_PASSWORD ?= [redacted]".encode()


def test_lines_that_end_in_a_lone_cr_are_counted():
    [hit] = found(fill("all:\r\rDB_PASS ?= 7<a14>\r"), "Makefile")
    assert hit.line == 3


def test_a_byte_order_mark_does_not_hide_a_logs_lone_crs():
    assert engine().redact(fill("\ufeffall:\rDB_PASS ?= 7<a14>\r").encode()).endswith(b"?= [redacted]\r")
