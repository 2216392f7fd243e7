"""A Django site: it reads products from SQLite, and renders them by a template or as JSON."""
import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpResponse, JsonResponse
from django.template import engines
from django.urls import path

settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.gzip.GZipMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
    ],
)
django.setup()


class Product(models.Model):
    name = models.CharField(max_length=80)
    price = models.DecimalField(max_digits=8, decimal_places=2)

    class Meta:
        app_label = "catalog"


with connection.schema_editor() as editor:
    editor.create_model(Product)
Product.objects.bulk_create(Product(name=f"product <{i}>", price=i * 7 % 1000) for i in range(500))
table = engines["django"].from_string(
    "{% for p in products %}<tr><td>{{ p.name|title }}<td>{{ p.price|floatformat:2 }}{% endfor %}")


def page(request):
    return HttpResponse(table.render({"products": Product.objects.order_by("price")[:40]}, request))


def api(request):
    return JsonResponse({"products": list(Product.objects.filter(price__gt=500).values())})


urlpatterns = [path("page", page), path("api", api)]
application = get_wsgi_application()
